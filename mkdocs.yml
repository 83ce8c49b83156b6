# The manual as a site. `make docs` builds it into site/.

site_name: tooladapter
site_description: Tool calling for language models and endpoints that have none
strict: true
use_directory_urls: false
hooks: [tools/mkdocs_hooks.py]
watch: [python, examples]
not_in_nav: /source/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Getting started:
      - Introduction: index.md
      - Quick start: quickstart.md
      - Upgrading: upgrading.md
      - Coming from another library: migration.md
  - Guides:
      - Endpoints and modes: endpoints.md
      - Prompts and profiles: prompts.md
      - Chat templates and dialects: templates.md
      - Many tools in a small context: many-tools.md
      - Checks, re-asks and structured output: calls.md
      - Streaming: streaming.md
      - Raw text and batches: parsing.md
      - The proxy: proxy.md
      - Responses and Messages: apis.md
      - Middleware: middleware.md
      - Traces, logs and metrics: observability.md
      - Testing your service: testing.md
      - Measuring a model: accuracy.md
      - Recipes:
          - Overview: recipes/index.md
          - Ollama: recipes/ollama.md
          - llama.cpp: recipes/llama-cpp.md
          - vLLM: recipes/vllm.md
          - An MCP agent: recipes/mcp.md
          - Agent frameworks: recipes/frameworks.md
          - LiteLLM: recipes/litellm.md
          - LlamaIndex: recipes/llama-index.md
          - Instructor: recipes/instructor.md
          - Codex: recipes/codex.md
          - Messages clients: recipes/messages-clients.md
  - Reference:
      - Options and flags: options.md
      - Errors and troubleshooting: troubleshooting.md
      - Formats and model families: formats.md
      - Limits and safety: limits.md
      - Performance: performance.md
      - Python API: api.md
      - Glossary: glossary.md
  - Internals:
      - Architecture: architecture.md
      - Adding a format: adding-a-format.md
      - Contributing: contributing.md

theme:
  name: material
  font: false # Readers' browsers then fetch nothing from elsewhere.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # GitHub's anchors, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [tools/griffe_extension.py]
            filters: public
            heading_level: 2
            line_length: 80
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
