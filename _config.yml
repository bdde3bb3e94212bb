title: Notes on Generalized Linear Models
author: The glmnotes authors
copyright: "2027"
logo: book/_static/mark.svg
only_build_toc_files: true
exclude_patterns: [".*", _build, README.md, CHANGELOG.md, benchmarks, docs, glmnotes, runtime, tests]

execute:
  execute_notebooks: "off"  # the stored outputs are shown; nbval checks that they are current

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

html:
  favicon: book/_static/mark.svg

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: glmnotes.tex

sphinx:
  local_extensions:
    glmnotes_book: book/_ext
  recursive_update: true
  config:
    # The whole list, because Jupyter Book's own adds scripts that point to other sites.
    extensions:
      - glmnotes_book
      - glmnotes_live
      - glmnotes_downloads
      - glmnotes_index
      - glmnotes_print
      - glmnotes_search
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_exercise
      - sphinx_external_toc
      - sphinx_proof
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - sphinx-mathjax-offline
    language: en

    autodoc_member_order: bysource
    autodoc_typehints: none
    default_role: code
    napoleon_use_param: false
    napoleon_use_rtype: false
    bibtex_bibfiles: [book/references.bib]
    bibtex_default_style: plain
    bibtex_reference_style: author_year_round
    copybutton_prompt_is_regexp: true
    copybutton_prompt_text: '>>> |\.\.\. '
    copybutton_selector: div:not(.output) > div.highlight > pre
    math_numfig: true
    mathjax3_config:
      chtml: {matchFontHeight: false}  # displays.css sets the size
      loader: {load: [ui/safe]}  # live cells typeset what the reader wrote
      options: {menuOptions: {settings: {inTabOrder: false}}}
    myst_heading_anchors: 3
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_merge_streams: true
    nb_render_markdown_format: myst
    # In print, a report's Markdown form makes a real table.
    nb_mime_priority_overrides: [[latex, text/markdown, 5]]
    numfig_format: {figure: Figure %s}
    templates_path: [book/_templates]
    togglebutton_hint: Show
    togglebutton_hint_hide: Hide

    html_context: {default_mode: auto}
    html_css_files: [book.css, displays.css]
    html_js_files: [tex.js, displays.js, page.js]
    html_scaled_image_link: false
    html_use_index: false  # the subject index is a page of the book
    html_static_path: [book/_static]
    html_theme_options:
      logo: {text: Notes on Generalized Linear Models, alt_text: ""}
      home_page_in_toc: false
      search_bar_text: Search the book
      toc_title: On this page
      use_fullscreen_button: false
      pygments_light_style: a11y-high-contrast-light
      pygments_dark_style: github-dark

    latex_additional_files: [book/_ext/glmnotesprint.sty]
    latex_domain_indices: false
    latex_table_style: [booktabs]
    latex_use_xindy: false
    latex_elements:
      papersize: a4paper
      pointsize: 11pt
      extraclassoptions: oneside
      fontenc: \usepackage{mathpazo}\usepackage[no-math]{fontspec}
      fontpkg: |
        \setmainfont{TeX Gyre Pagella}
        \setsansfont{TeX Gyre Heros}[Scale=0.92]
        \setmonofont{DejaVu Sans Mono}[Scale=0.81]
        \linespread{1.05}
      fncychap: ""
      figure_align: "!ht"
      sphinxsetup: hmargin=27mm, vmargin=27mm
      preamble: \usepackage{glmnotesprint}
