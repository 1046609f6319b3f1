site_name: My findings

theme:
  name: material
  font: false # readers' browsers ask no other host
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: white
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
      toggle: {icon: material/weather-sunny, name: Switch to light}

extra_css: [assets/onrecord/legible.css] # underlined links, and code with enough contrast

# `offline` lets the built site open from disk, with its search.
plugins:
  - search
  - offline
  - macros
  - onrecord

# The guard stops a builder that drops the plugin, as Zensical does, from publishing unchecked pages.
markdown_extensions: [admonition, attr_list, footnotes, pymdownx.superfences, onrecord_mkdocs.guard]
