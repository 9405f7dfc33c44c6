import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from evidence_fire_debris.ensemble.estimators import IonSelector, OpinionEnsemble


@parametrize_with_checks([OpinionEnsemble("lda", members=5)])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_a_pipeline_gives_the_opinions_that_train_gives(
    training_spectra, validation_spectra, lda_ensemble
):
    pipeline = make_pipeline(IonSelector(), OpinionEnsemble("lda", members=30))
    pipeline.fit(training_spectra.to_frame(), np.where(training_spectra.labels, "with", "no"))
    projected = lda_ensemble.opinions(validation_spectra).projected_probability
    frame = validation_spectra.to_frame()
    np.testing.assert_allclose(pipeline.predict_proba(frame)[:, 1], projected)
    assert ((pipeline.predict(frame) == "with") == (projected > 0.5)).all()
    assert pipeline[0].get_feature_names_out()[0] == f"mz{lda_ensemble.ions[0]}"


def test_a_members_parameters_can_be_set_and_cross_validated(training_spectra):
    pipeline = make_pipeline(IonSelector(), OpinionEnsemble(LogisticRegression(), members=3))
    pipeline.set_params(opinionensemble__learner__max_iter=300)
    frame, labels = training_spectra.to_frame(), training_spectra.labels
    assert cross_val_score(pipeline, frame, labels, cv=2, scoring="roc_auc").min() > 0.7
