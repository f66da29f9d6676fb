repository: TrySound/postcss-value-parser
language: javascript
well_known: false
part: held-out
tests: ["test/*"]
setup: npm install --no-save --no-package-lock --prefix . tape@5.9.0
verify: node_modules/.bin/tape 'test/*.js'
cases:
  - commit: 0a463fa9b9377a100344f81a6976090e0d317f4a
    label: regression
    shown_by: 7867d1f1c18cee4bccd0b582ff7e27618148a865
    check: node test/unit.js | grep -q '^ok 14 '
    fault: A word of an e and digits is now taken for a number, so unit('e1') gives the number 'e1' where it gave false.
  - commit: 9ee9aaafe204919e546eeef1bbe2b10ad087b56a
    label: regression
    shown_by: d83cd7fecf19c49a7fa75cd8b2124bfad13ec9d3
    check: node test/unit.js | grep -q '^ok 49 '
    fault: An exponent with a sign and no digits at the end of the text joins the number, so unit('1e+') gives the number '1e+' and not '1' with the unit 'e+'.
  - commit: d579b6491a9beb638e2d984a2095ae3ffeb1a151
    label: partial
    without: {lib/parse.js: [2]}
    check: node test/parse.js
    fault: A star does not end a word inside calc(), so 'calc(1*2)' has the one word '1*2' and not three.
  - commit: f57bf9e5bc400f46a30485e996864f6b5f417fe8
    label: sound
    check: node test/stringify.js
    run: true
  - commit: 3696841ea6ec229562719e90d1a8f1a3d0ac1380
    label: sound
    check: node test/parse.js
