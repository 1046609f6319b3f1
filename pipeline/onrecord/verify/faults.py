from onrecord.verify.quotations.messages import WAY_OUT, corrected

__all__ = ["WAY_OUT", "corrected"]
