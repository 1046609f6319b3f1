# Kingfisher's own rules know each vendor's keys by their exact form. These three add what names no vendor.
rules:
  - id: onrecord.variable
    name: The value of a variable such as DB_PASSWORD or NAME_KEY
    pattern: '\b(?:[A-Z][A-Z0-9_]{0,40}_(?:KEY|PASS)|[A-Z0-9_]{0,40}(?:TOKEN|SECRET|PASSWORD|PASSWD|APIKEY))["'' ]{0,3}[=:]["'' ]{0,3}([A-Za-z0-9/+][!#%&*+./0-9=?@A-Z^_a-z~-]{7,200})'
    min_entropy: 2.8
    confidence: medium
    pattern_requirements: {min_digits: 1}
  - id: onrecord.bearer
    name: A bearer token
    pattern: '(?i)\bbearer {1,3}([a-z0-9][a-z0-9._~+/=-]{15,500})'
    min_entropy: 3
    confidence: medium
    pattern_requirements: {min_digits: 1}
  - id: onrecord.prefix
    name: A key with a well-known prefix that is cut short, or in a form too new for the vendor's own rule
    pattern: '(?:^|[^A-Za-z0-9])((?:sk|xai|xox[abprs])-[A-Za-z0-9_-]{0,40}[A-Za-z0-9]{16}[A-Za-z0-9_-]{0,200}|(?:hf|gh[pousr]|gsk|github_pat)_[A-Za-z0-9_]{0,30}[A-Za-z0-9]{30}[A-Za-z0-9_]{0,200}|AKIA[0-9A-Z]{16}|AIza[A-Za-z0-9_-]{35})'
    min_entropy: 0
    confidence: medium
