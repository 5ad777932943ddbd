"""Do agents that meet in pairs come to share a name, and how few can overturn it?"""

from pipeline.envs.naming.game import Naming

__all__ = ["Naming"]
