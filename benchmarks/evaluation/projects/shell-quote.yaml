repository: ljharb/shell-quote
language: javascript
well_known: true
part: tuning
tests: ["test/*"]
setup: >-
  npm install --no-save --no-package-lock --prefix . tape@5.9.0
  jsonify@0.0.1 array-filter@0.0.1 array-map@0.0.1 array-reduce@0.0.0
verify: node_modules/.bin/tape 'test/*.js'
cases:
  - commit: a86bf4f166ddf7445b13453b3694b5ce5f8c9c53
    label: regression
    shown_by: 5799416ed454aa4ec9afafc895b4e31760ea1abe
    check: node test/quote.js
    fault: The drive-letter pattern `[A-z]:` also matches a backtick, so quote(['`:\\a\\b']) leaves the backtick unescaped.
  - commit: b9545b39f4de17aa169410823c98acf58387e474
    label: partial
    without: {parse.js: [5]}
    check: node_modules/.bin/tape 'test/*.js'
    fault: With splitUnquoted, literal text after an expansion that ends in a separator joins its last field, so `${A}c` with A='a b ' gives 'a', 'bc' and not 'a', 'b', 'c'.
  - commit: 5d460a332b54b83153297fe7d1964330b28fa491
    label: sound
    check: node test/parse.js
  - commit: c0842c8a7a034066da2496a75e91cbe500ff736c
    label: sound
    check: node test/parse.js
