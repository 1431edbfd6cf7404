# The middle layers of the pretrained Whisper large-v3-turbo encoder, fetched once from Hugging Face.

features:
  sets: [whisper]
  encoder: openai/whisper-large-v3-turbo
  layers: [12, 14, 16, 18, 20, 22]
  pooling: [mean]
  silence: 0.24

select:
  drop: 0

reduce:
  width: [2]
  ridge: [0.1, 0.3]
  t: [1, 2]
  dimension: [12, 48]
