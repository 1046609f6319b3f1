from onrecord.verify.ledger import Citation, Place, Source, WriteUp

__all__ = ["Citation", "Place", "Source", "WriteUp"]
