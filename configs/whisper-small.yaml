# The middle layers of the pretrained Whisper small encoder, fetched once from Hugging Face.

features:
  sets: [whisper]
  encoder: openai/whisper-small
  layers: [4, 5, 6, 7, 8]
  pooling: [mean]
  silence: 0.24

select:
  drop: 0

reduce:
  width: [2]
  ridge: [0.1, 0.3]
  t: [1, 2]
  dimension: [12, 48]
