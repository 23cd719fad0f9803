# Lets people put only their own name into an AccessRequest, or on a DeadLetterReplay as its creator.
# While it is not in force, the operator takes no such name for proved.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: hookline-own-name}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [hookline.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [accessrequests, deadletterreplays]
  variables:
    - name: creator
      expression: object.metadata.?annotations[?'hookline.dev/created-by'].orValue('')
    - name: formerCreator
      expression: "oldObject == null ? '' : oldObject.metadata.?annotations[?'hookline.dev/created-by'].orValue('')"
  validations:
    - expression: >-
        request.resource.resource != 'accessrequests' ||
        object.spec.user.username == request.userInfo.username &&
        object.spec.user.?uid.orValue('') == request.userInfo.?uid.orValue('') &&
        sets.equivalent(object.spec.user.?groups.orValue([]), request.userInfo.?groups.orValue([])) &&
        object.spec.user.?extra.orValue({}) == request.userInfo.?extra.orValue({})
      message: spec.user must be you, as `kubectl auth whoami` shows you
      reason: Forbidden
    - expression: >-
        variables.creator == '' || variables.creator == variables.formerCreator ||
        variables.creator == request.userInfo.username
      message: the annotation hookline.dev/created-by must be your own name, or be left out
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: hookline-own-name}
spec:
  policyName: hookline-own-name
  validationActions: [Deny]
