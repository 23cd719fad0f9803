-- Open deliveries from {first} to {last}, for 499 shops: six in ten are due, three wait for a retry and
-- one for its entity. Their ids are negative, so that they meet no real event.
INSERT INTO delivery (event_id, target, account, topic, queued_at, due_at, body_size, calls, parked)
SELECT -n, 'stuck', 'shop-' || n % 499, 'products/update', now(),
       CASE WHEN n % 10 < 6 THEN now() WHEN n % 10 < 9 THEN now() + interval '1 d' END,
       1000, (n % 10 BETWEEN 6 AND 8)::integer, CASE WHEN n % 10 = 9 THEN 'lane' END
FROM generate_series({last}, {first}, -1) n;

-- Two dead letters for every five of them, with five common causes and a rare one.
INSERT INTO dead_letter (event_id, received_at, failed_at, target, source, topic, account, reason, error, cause)
SELECT -n, now(), now(), 'stuck', 'shopify', 'products/create', 'shop-' || n % 499, 'Rejected', cause, cause
FROM generate_series({last}, {first}, -1) n,
     LATERAL (SELECT CASE WHEN n % 100000 = 1 THEN 'HTTP 400' ELSE 'HTTP 42' || n / 5 % 5 END AS cause) it
WHERE n % 5 < 2;
