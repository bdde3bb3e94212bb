format: jb-book
root: book/welcome
parts:
  - caption: Observed and expected information
    numbered: 1
    chapters:
      - file: book/information/score-and-curvatures
      - file: book/information/when-curvatures-differ
      - file: book/information/which-standard-error
      - file: book/information/three-tests
  - caption: Indefinite Hessians
    numbered: 1
    chapters:
      - file: book/indefinite-hessians/newton-downhill
      - file: book/indefinite-hessians/safeguards
      - file: book/indefinite-hessians/saddles
      - file: book/indefinite-hessians/why-irls-fails
      - file: book/indefinite-hessians/no-maximum
      - file: book/indefinite-hessians/what-to-report
  - caption: Variance functions
    numbered: 1
    chapters:
      - file: book/variance-functions/density-to-variance
      - file: book/variance-functions/weighted-least-squares
      - file: book/variance-functions/quasi-likelihood
      - file: book/variance-functions/choosing-a-variance
      - file: book/variance-functions/estimating-the-variance
  - caption: Practice and reference
    numbered: 1
    chapters:
      - file: book/clinic
      - file: book/reference/course
      - file: book/reference/notation
      - file: book/reference/translation
      - file: book/reference/install
      - file: book/reference/api
      - file: book/reference/data
      - file: book/reference/bibliography
      - file: book/reference/subjects
