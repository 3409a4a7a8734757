site_name: coarsely
site_description: Binning, chi-square screening, transfer entropy and models that add up by hand.
use_directory_urls: false  # so that the built pages also open from disk

theme:
  name: readthedocs
  highlightjs: false  # it would load from a CDN; Pygments colours the code instead
  navigation_depth: 2
extra_css: [style.css]

nav:
  - Overview: index.md
  - Three jobs:
      - A credit scorecard: out-of-time.md
      - A clinical score: external.md
      - Who drives whom: network.md
  - Methods:
      - binning.md
      - screening.md
      - scorecard.md
      - woe.md
      - outcomes.md
      - calf.md
      - calf-text.md
      - cross-validation.md
      - validation.md
      - flow.md
  - Files and commands:
      - command-line.md
      - files.md
      - report.md
      - sql.md
      - exports.md
      - model-file.md
  - Reference:
      - api.md
      - performance.md
      - scale.md
      - limits.md
      - migration.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight: {noclasses: true, pygments_style: default}
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
            members_order: source
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            filters: ["!^_", "!^(method|measure|embedding|schema_|library_|guidance_)$"]
