apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gpusteward.gpusteward.gpusteward.dev
  labels:
    app.kubernetes.io/part-of: gpusteward
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - apiextensions.k8s.io
      apiVersions:
      - '*'
      resources:
      - customresourcedefinitions
      scope: '*'
      operations:
      - UPDATE
  matchConditions:
  - name: ours
    expression: oldObject.spec.group == 'gpusteward.dev'
  - name: not-overridden
    expression: oldObject.metadata.?annotations[?'gpusteward.dev/unguarded'].orValue('') != 'true' && (object == null || object.metadata.?annotations[?'gpusteward.dev/unguarded'].orValue('')
      != 'true')
  variables:
  - name: versions
    expression: '[oldObject, object].map(crd, string(crd.metadata.?annotations[?''gpusteward.dev/schema-version''].orValue('''')))'
  - name: valid
    expression: variables.versions.map(v, v.matches('^[0-9]{1,18}([.][0-9]{1,18}){2}(-[-.0-9A-Za-z]+)?([+][-.0-9A-Za-z]+)?$'))
  - name: sortable
    expression: |-
      variables.versions.map(v, v.split('+')[0].split('-', 2)).map(parts,
        (parts[0] + '.' + (parts.size() > 1 ? parts[1] : '~')).split('.').map(id,
          id.matches('^[0-9]{1,18}$') ? '#' + '000000000000000000'.substring(id.size()) + id : id
        ).join(' ')
      )
  validations:
  - expression: object == null || !variables.valid[0] || variables.valid[1] && variables.sortable[1] >= variables.sortable[0]
    reason: Forbidden
    messageExpression: '''This would put an older schema ('' + (variables.valid[1] ? variables.versions[1] : ''no version'')
      + '') over '' + variables.versions[0] + '', and stored objects could lose fields. Beside the CRDs chart, the main chart
      must have crds.enabled=false. To override this, first run: kubectl annotate crd '' + oldObject.metadata.name + '' gpusteward.dev/unguarded=true'''
  - expression: |-
      object == null || !oldObject.metadata.?annotations[?'meta.helm.sh/release-name'].hasValue() || (
        ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace'].all(mark,
          object.metadata.?annotations[?mark].orValue('') != '' || oldObject.metadata.annotations[?mark].orValue('') == ''
        ) && (
          object.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'Helm' ||
          oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') != 'Helm'
        )
      )
    reason: Forbidden
    messageExpression: '''This would strip the Helm ownership of release '' + oldObject.metadata.annotations[''meta.helm.sh/release-name'']
      + ''. Beside the CRDs chart, the main chart must have crds.enabled=false. To override this, first run: kubectl annotate
      crd '' + oldObject.metadata.name + '' gpusteward.dev/unguarded=true'''
