# Every pandoc reads this. The option is --mathml before 3.11 and --math-method from then on.
html-math-method: {method: mathml}
