"""Turn measurements into a few states, find which matter, and build models that add up by hand."""

import lazy_loader

# The names live in __init__.pyi and load on first use, which keeps `import coarsely` instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
