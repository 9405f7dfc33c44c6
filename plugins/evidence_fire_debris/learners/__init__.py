"""The members of an ensemble: arrays in, arrays out. Importing this loads only numpy."""

from .classifier import Classifier as Classifier
from .cost import Cost as Cost
from .cost import estimate_cost as estimate_cost
from .cost import require_room as require_room
from .forest import Forest as Forest
from .lda import Lda as Lda
from .members import Members as Members
from .svm import Svm as Svm
from .training import Learner as Learner
from .training import load_members as load_members
from .training import train_members as train_members
