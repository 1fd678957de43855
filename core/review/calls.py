"""The three answers that a spot, a margin or a patient can get, and their words."""

from enum import Enum


class Call(Enum):
    TUMOR = "Tumor signal"
    NO_TUMOR = "No tumor signal"
    NONE = "Indeterminate"
    """There is no call, for whatever reason, so nothing is known of that spot."""

    @classmethod
    def of(cls, is_tumor: bool | None) -> "Call":
        return cls.NONE if is_tumor is None else cls.TUMOR if is_tumor else cls.NO_TUMOR

    @property
    def words(self) -> str:
        """Return the call as it is written on screen and on paper."""
        return self.value
