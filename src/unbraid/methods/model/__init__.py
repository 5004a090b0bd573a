"""The default method. docs/model.md describes its design."""

from unbraid.methods.model.decode import Option
from unbraid.methods.model.granularity import fit_granularity
from unbraid.methods.model.method import Model

__all__ = ["Model", "Option", "fit_granularity"]
