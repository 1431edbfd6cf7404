# The middle layers of the pretrained Whisper base encoder, fetched once from Hugging Face.

features:
  sets: [whisper]
  encoder: openai/whisper-base
  layers: [2, 3, 4]
  pooling: [mean, std]

select:
  drop: 0

reduce:
  width: [2]
  ridge: [0.1, 0.3]
  t: [1, 2]
  dimension: [12, 48]

training:
  augment:
    - slower/faster+room+babble/noise/none
    - slower/faster+room/none+babble/noise+telephone/none
    - slower/faster+telephone
  exact_rows: 6500  # about as many recordings as by default, with one more copy of each
