# OpenAI. Copy to ~/.probe-engine/settings.yaml, and export OPENAI_API_KEY.
model: gpt-5.4-mini
context_tokens: 128000
# Reasoning is paid for out of the output.
output_tokens: 16384
embeddings: text-embedding-3-small
