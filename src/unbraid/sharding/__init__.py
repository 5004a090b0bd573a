"""Split into a folder, with a file for each channel. This process only plans the workers' jobs."""

from unbraid.sharding.run import Written, split_to_folder

__all__ = ["Written", "split_to_folder"]
