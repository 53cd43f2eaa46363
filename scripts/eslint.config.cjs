// For scripts/lint-page. Undefined names are left to tsc, which knows the browser's globals.
const js = require("@eslint/js");

module.exports = [
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off",
      eqeqeq: "error",
      "no-eval": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Cluster text must stay text.",
        })),
      ],
    },
  },
];
