from onrecord.verify.repairs import Fixed, Repair, apply_repairs

__all__ = ["Fixed", "Repair", "apply_repairs"]
fix = lambda base, checker: checker.fix_quotations(base)  # type: ignore  # noqa
