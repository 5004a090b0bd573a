"""The ways to split chat. `base` has their interface, and `choose` builds one by name."""
