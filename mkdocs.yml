# Build with `make docs`. tools/site.py gathers the pages and supplies the navigation.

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
  font: false  # the site loads nothing from the network
  features: [navigation.tabs, navigation.footer, content.code.copy]
extra_css: [site.css]

markdown_extensions:
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true
hooks: [tools/formulas.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: null
            filters: ["!^_"]
            merge_init_into_class: true
            members_order: source
            show_root_heading: true
            show_root_full_path: false
            show_source: false
