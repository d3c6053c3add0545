name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

defaults:
  run:
    # With pipefail.
    shell: bash

jobs:
  dist:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: make dist
      - id: version
        name: The tag is the version of the charts
        run: |
          if [ ! -f "dist/gpusteward-${GITHUB_REF_NAME#v}.tgz" ]; then
            echo "::error::The tag $GITHUB_REF_NAME is not the version of the charts."
            exit 1
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/

  image:
    needs: dist
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    outputs:
      reference: ${{ steps.push.outputs.reference }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
        with:
          platforms: arm64
      - uses: docker/setup-buildx-action@v3
      - name: The image starts on each architecture
        run: |
          for platform in linux/amd64 linux/arm64; do
            docker buildx build --platform "$platform" --load --tag gpusteward:trial .
            # The help loads every command, and with them the compiled dependencies.
            docker run --rm --read-only --platform "$platform" gpusteward:trial --help
          done
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: push
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/gpusteward"
          docker buildx build --platform linux/amd64,linux/arm64 --push --tag "$image:${GITHUB_REF_NAME#v}" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --metadata-file "$RUNNER_TEMP/image.json" .
          digest=$(jq --exit-status --raw-output '."containerimage.digest"' "$RUNNER_TEMP/image.json")
          echo "reference=$image@$digest" >> "$GITHUB_OUTPUT"

  charts:
    # Whoever follows the newest chart must find its image.
    needs: image
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      packages: write
    outputs:
      references: ${{ steps.push.outputs.references }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
        env:
          TOKEN: ${{ github.token }}
      - id: push
        run: |
          charts="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          references=()
          for chart in gpusteward-crds gpusteward; do
            helm push "dist/$chart-${GITHUB_REF_NAME#v}.tgz" "oci://$charts" 2>&1 | tee "$RUNNER_TEMP/pushed"
            digest=$(grep --only-matching 'sha256:[0-9a-f]\{64\}' "$RUNNER_TEMP/pushed")
            references+=("$charts/$chart@$digest")
          done
          echo "references=${references[*]}" >> "$GITHUB_OUTPUT"

  # The only job that can sign. It runs nothing of the repository or its dependencies.
  sign:
    needs: [image, charts]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      id-token: write
      packages: write
    steps:
      - uses: sigstore/cosign-installer@v4.1.2
        with:
          cosign-release: v3.0.4
      - run: cosign login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
        env:
          TOKEN: ${{ github.token }}
      - id: sign
        run: |
          read -ra references <<< "$REFERENCES"
          for reference in "${references[@]}"; do
            # In the format of cosign 2, since a Flux from before 2026 reads no other.
            cosign sign --yes --recursive --new-bundle-format=false --use-signing-config=false "$reference"
            cosign verify --certificate-identity "$GITHUB_SERVER_URL/$GITHUB_WORKFLOW_REF" \
              --certificate-oidc-issuer https://token.actions.githubusercontent.com "$reference"
            echo "- \`$reference\`" >> "$GITHUB_STEP_SUMMARY"
          done
        env:
          REFERENCES: ${{ needs.image.outputs.reference }} ${{ needs.charts.outputs.references }}
