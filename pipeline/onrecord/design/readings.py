from onrecord.design.parsers import Invalid as Invalid
