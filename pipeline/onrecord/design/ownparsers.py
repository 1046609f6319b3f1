from onrecord.design.parsers import CallParser as CallParser
