from onrecord.verify.ledger import SourceRows, Tie

__all__ = ["SourceRows", "Tie"]
