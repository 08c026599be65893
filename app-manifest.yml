# The App as GitHub's manifest flow takes it. docs/installing.md says what each permission is for.
name: Sprag
description: Keeps a repository from slipping backwards. It never merges and never approves.
# The set-up page puts your own server in both addresses.
url: https://sprag.example.com
hook_attributes:
  url: https://sprag.example.com/webhook
public: false
default_permissions:
  actions: read
  checks: write
  contents: write
  issues: write
  merge_queues: read
  metadata: read
  pull_requests: write
default_events:
  - check_run
  - check_suite
  - issue_comment
  - merge_group
  - pull_request
  - push
  - release
  - repository
  - workflow_run
