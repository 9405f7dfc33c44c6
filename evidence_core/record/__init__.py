"""The record: all that a report says, as JSON from which every result can be worked out again."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
