# How the built-in model is made: a linear head that carries over to corpora it has not heard.

features:
  sets: [whisper]
  encoder: openai/whisper-small
  layers: [4, 5, 6]  # later ones know the language and the words too well
  pooling: [mean]
  silence: 0.24
  halve_from: 2

select:
  drop: 0

reduce:
  method: none

classifier:
  method: ridge
  penalty: [0.3, 1, 3, 10, 30, 100]

training:
  augment: [room/room/none+babble/noise/none+telephone/none/none]
  hold_out: corpora
  prior: {neutral: 0.4}
  exact_rows: 100000  # a linear model needs no approximation

evaluation:
  compare: []
