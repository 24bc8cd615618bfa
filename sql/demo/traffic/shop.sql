-- What the shop's application has been running, for pg_stat_statements to record.

SELECT place, scanned_at FROM parcel_scans WHERE tracking_code = 'TRK104217' ORDER BY scanned_at;
SELECT name, price_cents FROM products WHERE sku = 'COF-001';
SELECT id, status, placed_at FROM orders WHERE customer_id = 7 ORDER BY placed_at DESC LIMIT 10;
