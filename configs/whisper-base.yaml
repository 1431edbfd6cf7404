# The middle layers of the pretrained Whisper base encoder, fetched once from Hugging Face.

features:
  sets: [whisper]
  encoder: openai/whisper-base
  layers: [2, 3, 4]

select:
  drop: 0

training:
  augment: [telephone, slower, faster]
