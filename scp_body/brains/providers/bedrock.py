"""Amazon Bedrock, through Converse."""

from __future__ import annotations

import json
import logging
import os
import threading
from collections.abc import Callable
from typing import Any

from scp_body.brains.llm import LLMBrain
from scp_body.brains.prices import Price, table_price
from scp_body.brains.reply import REPLY_TOOL
from scp_body.brains.request import (
    CONNECT_TIMEOUT,
    TOOL_PURPOSE,
    Completion,
    Request,
    RequestError,
    retry_after,
    usage_of,
)
from scp_body.brains.schema import Dialect

_BEARER = "AWS_BEARER_TOKEN_BEDROCK"
_BAD_KEY = ("UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException")


class BedrockBrain(LLMBrain):
    """`bedrock:MODEL`, with the credentials and region that boto3 finds."""

    provider = "bedrock"
    key_variable = f"AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE or {_BEARER}"

    def _disconnect(self) -> None:
        if self._client is not None:
            self._client.close()

    def _open(self) -> None:
        import boto3

        self._new_session = boto3.Session
        self._client: Any = None
        self._connecting = threading.Lock()
        self.endpoint.address = "Bedrock"
        self.endpoint.keys += (os.environ.get(name, "").strip() for name in (_BEARER, "AWS_SESSION_TOKEN"))
        self.endpoint.to_get_model = (
            "check its id and the region; most need an inference profile, such as us.amazon.nova-micro-v1:0"
        )
        self._formats.dialect = Dialect(strict=True, bounds=False)
        if "nova" in self.model:
            self._formats.refused.add("schema")
        if "claude" in self.model:
            self._formats.refused.add("temperature")
        elif "nova" not in self.model:
            self._formats.refused.add("cache")
        if (sdk_log := logging.getLogger("botocore")).level == logging.NOTSET:
            # At DEBUG it logs credentials, which the root logger's level alone should not bring about.
            sdk_log.setLevel(max(logging.INFO, sdk_log.getEffectiveLevel()))

    def _listed_price(self) -> Price | None:
        return table_price("aws", self.model.rsplit("/", 1)[-1])

    def _lacking(self) -> str:
        """Finding credentials can take seconds, so the client is made on first use."""
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError

        with self._connecting:
            if self._client is not None:
                return ""
            try:
                session = self._new_session(
                    region_name=self.settings.region or os.environ.get("AWS_REGION") or None
                )
                if not os.environ.get(_BEARER):
                    if (credentials := session.get_credentials()) is None:
                        return f"no AWS credentials were found; set {self.key_variable}"
                    self.endpoint.keys += filter(None, credentials.get_frozen_credentials()[:3])
                if not session.region_name:
                    return "no AWS region is set; set brain_settings.region or AWS_REGION"
                config = Config(
                    retries={"total_max_attempts": 1},
                    connect_timeout=min(CONNECT_TIMEOUT, self.timeout / 2),
                    read_timeout=self.timeout,
                    max_pool_connections=32,
                )
                self._client = session.client(
                    "bedrock-runtime", endpoint_url=self.settings.base_url, config=config
                )
            except (BotoCoreError, ClientError, ValueError) as error:
                return f"the AWS configuration is not usable: {error}"
            self.endpoint.address = self._client.meta.endpoint_url
            return ""

    def _complete(self, request: Request) -> Completion:
        temperature = {} if request.temperature is None else {"temperature": request.temperature}
        body: dict[str, Any] = {
            "modelId": self.model,
            "system": [
                {"text": request.system},
                *([{"cachePoint": {"type": "default"}}] if request.cache else []),
            ],
            "messages": [{"role": role, "content": [{"text": text}]} for role, text in request.turns],
            "inferenceConfig": {"maxTokens": self.settings.max_output_tokens, **temperature},
        }
        if request.format == "schema":
            structure = {"jsonSchema": {"name": REPLY_TOOL, "schema": json.dumps(request.schema)}}
            body["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": structure}}
        elif request.format == "tools":
            tool = {"name": REPLY_TOOL, "description": TOOL_PURPOSE, "inputSchema": {"json": request.schema}}
            body["toolConfig"] = {"tools": [{"toolSpec": tool}]}
        reply = self._call(lambda: self._client.converse(**self._with_options(body)))
        blocks, usage = reply["output"].get("message", {}).get("content", ()), reply.get("usage", {})
        counts = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
        return Completion(
            "".join(block.get("text", "") for block in blocks),
            tuple((use["name"], use.get("input")) for block in blocks if (use := block.get("toolUse"))),
            reply.get("stopReason", ""),
            usage_of(*map(usage.get, counts), cache_apart=True),
        )

    def _probe(self) -> int | None:
        """Listing is free, and tries the server and the key. It tells nothing of the model."""
        try:
            self._call(lambda: self._client.list_async_invokes(maxResults=1))
        except RequestError as error:
            if error.status in (None, 401):
                raise
        return None

    def _call(self, operation: Callable[[], Any]) -> Any:
        from botocore import exceptions

        try:
            return operation()
        except exceptions.ClientError as error:
            meta, said = error.response["ResponseMetadata"], error.response.get("Error", {})
            status, message = meta["HTTPStatusCode"], said.get("Message", "")
            if said.get("Code") in _BAD_KEY or "API Key" in message:
                status = 401
            elif "model identifier is invalid" in message or "inference profile" in message:
                status = 404
            raise self.endpoint.refused(status, message, retry_after(meta.get("HTTPHeaders", {}))) from None
        except exceptions.ReadTimeoutError:
            raise self.endpoint.silent() from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise self.endpoint.unreachable(error) from None
        except exceptions.ParamValidationError as error:
            raise RequestError("invalid", f"boto3 refused the request: {error}") from None
        except exceptions.BotoCoreError as error:
            raise RequestError("denied", f"the AWS credentials are not usable: {error}") from None
