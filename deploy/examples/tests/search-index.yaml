# hookline test -f deploy/examples/search-index.yaml -f deploy/examples/tests/search-index.yaml
tests:
  - name: of a storm of edits, the newest that passes the filter is sent
    burst: true
    events:
      - topic: products/update
        body: {id: 1, title: Mgu, updated_at: "2027-01-01T10:00:01Z"}
        expect: {search: debounced}
      - topic: products/update
        body: {id: 1, title: Mug, updated_at: "2027-01-01T10:00:03Z"}
        expect: {search: sent}
      - topic: products/update
        body: {id: 1, title: Mg, updated_at: "2027-01-01T10:00:02Z"}
        expect: {search: debounced}
      - topic: products/update
        body: {id: 1, title: Cup, status: draft, updated_at: "2027-01-01T10:00:04Z"}
        expect: {search: filter}
      - topic: products/delete
        body: {id: 1}
        expect: {search: sent}

  - name: five quiet seconds end a storm
    events:
      - {topic: products/update, body: {id: 1, title: M}, expect: {search: debounced}}
      - {topic: products/update, body: {id: 1, title: Mu}, after: 4s, expect: {search: sent}}
      - {topic: products/update, body: {id: 1, title: Mug}, after: 6s, expect: {search: sent}}

  - name: a fulfilled order is asked for a review
    events:
      - topic: orders/fulfilled
        body: {id: 7}
        expect: {reviews: sent}
