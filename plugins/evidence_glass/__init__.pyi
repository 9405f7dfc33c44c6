from .elemental.pairs import validate_pairs as validate_pairs
from .grouping import Grouping as Grouping
from .grouping import group_fragments as group_fragments
from .surveys import Survey as Survey
from .surveys import fit_surveys as fit_surveys
from .transfer import Transfer as Transfer
from .transfer import transfer_probabilities as transfer_probabilities
