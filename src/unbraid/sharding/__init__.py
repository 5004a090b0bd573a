"""Split into a folder, with a file for each channel. Workers read and write, and we only plan."""

from unbraid.sharding.run import Written, split_to_folder

__all__ = ["Written", "split_to_folder"]
