site_name: onrecord
site_author: The onrecord project
site_description: Write-ups of language-model experiments whose quotations and numbers are checked against the records.

theme:
  name: material
  font: false
  favicon: assets/onrecord/icon.svg
  logo: assets/onrecord/icon.svg
  features: [navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: white
      accent: teal
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
      accent: teal
      toggle: {icon: material/weather-sunny, name: Switch to light}

extra_css: [assets/onrecord/legible.css]

plugins:
  - search
  - offline
  - macros
  - onrecord:
      hand_typed: error

markdown_extensions:
  - admonition
  - attr_list
  - md_in_html
  - onrecord_mkdocs.guard # stops a builder that drops the plugin, as Zensical does
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  anchors: warn
  omitted_files: warn

nav:
  - Home: index.md
  - Findings:
      - Running the tests: findings/testing.md
      - Thinking and logic: findings/logic.md
      - Paying for information: findings/verification.md
      - Helping another account: findings/helping.md
      - False accusations: findings/accusations.md
      - A moral dialogue: findings/dialogue.md
      - Whom to save: findings/trolley.md
  - Start here:
      - Tutorial: manual/tutorial.md
      - Concepts: manual/concepts.md
  - Check a write-up:
      - Checking: manual/checking.md
      - Quoting: manual/quoting.md
      - Typed numbers: manual/tracing.md
      - Kinds of write-up: manual/papers.md
  - Publish it:
      - A site from a post: manual/site.md
      - Publishing: manual/publishing.md
      - Deploying and citing: manual/citing.md
      - Rendering for blogs and papers: manual/rendering.md
      - Reading the site: manual/reading.md
  - Run a study:
      - Designs: manual/designs.md
      - Parsers: manual/parsers.md
      - Tools and environments: manual/episodes.md
      - Collecting: manual/collecting.md
      - Endpoints: manual/endpoints.md
      - Importing runs: manual/importing.md
      - Judges and audits: manual/audits.md
  - Report a study:
      - Numbers and claims: manual/numbers.md
      - Intervals and tests: manual/statistics.md
      - Tables and charts: manual/views.md
  - Reference:
      - Commands: manual/commands.md
      - Macros: manual/macros.md
      - The study file: manual/study-file.md
      - Python and the public interface: manual/reference.md
      - The record format: manual/records.md
      - Limits: manual/limits.md
      - Speed: manual/speed.md
      - Contributing: manual/contributing.md
  - Evidence:
      - Records: records/index.html
      - What was checked: records/verification.html
