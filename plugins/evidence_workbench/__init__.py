"""The workbench: a folder of cases as pages in the browser, served to this computer alone."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
