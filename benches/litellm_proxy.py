"""Serves LiteLLM's proxy in front of one endpoint, with its telemetry and remote look-ups off.

Run `PYTHON benches/litellm_proxy.py UPSTREAM_URL`, where PYTHON has `litellm[proxy]`. It prints its
own URL, as `tooladapter serve` does. Callers must send the key in `LITELLM_MASTER_KEY`.
"""

import json
import os
import socket
import sys
import tempfile

import uvicorn

# LiteLLM downloads each of these, unless it is told to use its own copy.
_BUNDLED = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"

if __name__ == "__main__":
    model = {"model": "openai/m", "api_base": sys.argv[1], "api_key": "-"}
    settings = {"model_list": [{"model_name": "m", "litellm_params": model}]}
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving http://127.0.0.1:{listener.getsockname()[1]}/v1", file=sys.stderr, flush=True)
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump(settings, file)
        file.flush()
        os.environ.update({f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED.split()})
        os.environ.update(
            CONFIG_FILE_PATH=file.name,
            LITELLM_TELEMETRY_DISABLED="true",
            LITELLM_MODE="PRODUCTION",
            LITELLM_LOG="ERROR",
            HF_HUB_OFFLINE="1",
        )
        app = "litellm.proxy.proxy_server:app"
        config = uvicorn.Config(app, log_config=None, ws="none", timeout_keep_alive=75)
        uvicorn.Server(config).run([listener])
