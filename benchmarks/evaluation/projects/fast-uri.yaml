repository: fastify/fast-uri
language: javascript
well_known: false
part: tuning
tests: ["test/*"]
setup: npm install --no-save --no-package-lock --prefix . tape@5.9.0 ajv@8.17.1 uri-js@4.4.1
verify: node_modules/.bin/tape 'test/*.js'
cases:
  - commit: f0160b0e5c9936541ed9587b80fbb13f6552f5c4
    label: regression
    shown_by: 90f16537d4752b17f4676a30f508644fb25d5491
    check: node test/util.test.js
    fault: A path that ends in two slashes loses one, so normalize('http://h/foo//') gives 'http://h/foo/'.
  - commit: 62a776eda1777ec6cfbe62d3888cd61a52b723ff
    label: partial
    without: {lib/utils.js: [3]}
    check: node test/component-safe-serialization.test.js
    fault: serialize() still writes the userinfo unencoded, so a '/', '?' or '#' in it changes the host of the result.
  - commit: 7fc49a9bfd5b77d163600a853fd37146ecf26e8d
    label: partial
    without: {index.js: [3]}
    check: node test/query-fragment-normalization.test.js
    fault: Only the query is normalized. The fragment still has its reserved characters decoded, so '#a%2Fb' becomes '#a/b'.
  - commit: 1cae066f4c09810b7e3660d72351a85d427b6a6b
    label: sound
    check: node test/websocket-query-preservation.test.js
  - commit: c2d8a1754541147fea0f437b5c03b4550b74f8c9
    label: sound
    check: node test/reserved-path-normalization.test.js
