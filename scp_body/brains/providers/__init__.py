"""One file a provider. Each only translates a Request, a Completion and its SDK's errors."""
