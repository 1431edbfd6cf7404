# The middle layers of the pretrained Whisper small encoder, fetched once from Hugging Face.

features:
  sets: [whisper]
  encoder: openai/whisper-small
  layers: [4, 5, 6, 7, 8]

select:
  drop: 0

training:
  augment: [telephone, slower, faster]
