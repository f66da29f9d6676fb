repository: borgar/fx
language: javascript
well_known: false
part: held-out
tests: ["*.spec.js", "*-test.js"]
setup: npm install --no-save --no-package-lock --prefix . tape@5.9.0
verify: node_modules/.bin/tape 'lib/*.spec.js'
cases:
  - commit: a9a57970f3868c2984b6dc575aa6b921cf519804
    label: partial
    without: {lib/lexer.js: [1]}
    check: node_modules/.bin/tape 'lib/*.spec.js'
    fault: When text is merged into an unknown token, the token's end offset is not moved, so with emitRanges its range is shorter than its value.
  - commit: 0680f543cc7a9dd14a27a82c9785e5fbc336dd2d
    label: partial
    without: {lib/lexer.js: [2]}
    verify: node_modules/.bin/tape 'lib/*-test.js'
    check: node lib/lexer-test.js
    fault: A lone single quote, as in "='", is still not flagged as unterminated.
  - commit: 7f1365edd254786a492ba18d8e50694a0097a867
    label: partial
    without: {lib/translate.js: [3]}
    check: node lib/translate.spec.js
    fault: translateToR1C1 still tokenizes with ternary ranges on, so '=foo:C3:D4' is not translated correctly with allowTernary false.
  - commit: b75c14cdfa0b8becb6e9fe43c8ad73f4c061e7d4
    label: sound
    check: node_modules/.bin/tape 'lib/*.spec.js'
  - commit: 41f3eeaec7ca6ee58c409524c07b213097a7b70c
    label: sound
    check: node lib/lexer.spec.js
    run: true
  - commit: 6ebfb7414311df868c9942a38ddc7cc08609938d
    label: sound
    check: node_modules/.bin/tape 'lib/*.spec.js'
  - commit: 807a7050e59151f703fc125637a01f768c973ada
    label: sound
    check: node_modules/.bin/tape 'lib/translate*.spec.js'
  - commit: 66532afe26f8378c241054fa984a5e8bb9da7c3c
    label: sound
    check: node lib/addTokenMeta.spec.js
