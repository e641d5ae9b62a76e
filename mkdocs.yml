# Build with `make docs`. tools/site/ gathers the pages and supplies the navigation.

site_name: dezero
docs_dir: out/site-source
site_dir: out/site
use_directory_urls: false  # so that the pages open from files
strict: true
validation:
  links:
    anchors: warn

theme:
  name: material
  font: false  # only the check of an exercise loads anything from the network
  features:
    - navigation.tabs
    - navigation.sections
    - navigation.indexes
    - navigation.footer
    - content.code.copy
extra_css: [assets/site.css, assets/exercise.css]

markdown_extensions:
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
  - attr_list
  - pymdownx.highlight:
      pygments_lang_class: true
      line_spans: code  # so that site.css can indent a line that wraps
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true
hooks: [tools/formulas.py, tools/site/layout.py]

plugins:
  - search:
      separator: '[\s\-.,:;()\[\]=/"]+'  # so that `zero_grad` finds `optimizer.zero_grad()`
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: null
            filters: ["!^_"]
            members_order: source
            heading_level: 4
            show_root_toc_entry: false
            show_root_full_path: false
            show_source: false
