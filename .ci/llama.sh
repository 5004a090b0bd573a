# A real server for the tests of the LLM methods: llama.cpp with a small open model.
# Converting the model needs torch, so install the "local" extra first.
if [ ! -x .ci/cache/llama/bin/llama-server ]; then
    micromamba create --yes --quiet --prefix "$PWD/.ci/cache/llama" \
        --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
fi
if [ ! -f .ci/cache/smollm2-135m-q8.gguf ]; then
    uv pip install --quiet gguf safetensors huggingface_hub
    python .ci/to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct .ci/cache/smollm2-135m.gguf
    # This build uses no AVX, and writes three times as fast from 8-bit weights.
    .ci/cache/llama/bin/llama-quantize .ci/cache/smollm2-135m{,-q8}.gguf Q8_0 >/dev/null 2>&1
    rm .ci/cache/smollm2-135m.gguf
fi
export UNBRAID_TEST_LLAMA_SERVER="$PWD/.ci/cache/llama/bin/llama-server"
export UNBRAID_TEST_GGUF="$PWD/.ci/cache/smollm2-135m-q8.gguf"
