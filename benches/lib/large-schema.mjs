// A made-up product's schema: 150 tables in ten areas, a tenant that half of them refer to, and
// some joins that no key declares.
const AREAS = {
  account:
    "role permission session team membership invitation api_key device consent password_reset preference avatar login_attempt recovery_code",
  product:
    "variant category brand attribute option image price bundle tag review question barcode translation collection",
  purchase:
    "line discount gift_wrap status_change refund return_request cart cart_item wishlist quote quote_line reservation receipt promotion",
  invoice:
    "invoice_line payment payout credit_note tax_rate plan subscription usage_record dunning_step ledger_entry bank_account mandate dispute fee",
  warehouse:
    "zone bin stock_level movement transfer stocktake pick_list pallet lot serial dock forklift adjustment replenishment",
  shipment:
    "parcel carrier label tracking_event route stop driver vehicle manifest customs_form delivery_slot pickup surcharge claim",
  ticket:
    "message attachment queue macro escalation survey answer article section sla agent shift call transcript",
  campaign:
    "audience segment template send click bounce experiment treatment landing_page lead referral voucher banner channel",
  supplier:
    "contract contact tender bid requisition approval goods_receipt inspection certificate catalogue rebate forecast scorecard site",
  employee:
    "department job payslip benefit absence timesheet expense appraisal course enrolment candidate interview offer",
};

export const LARGE_SCHEMA_TABLES = 150;

export function largeSchema() {
  let seed = 7;
  const below = (/** @type {number} */ limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  /** @type {string[]} */
  const made = [];
  const statements = ["CREATE TABLE tenant (id bigint PRIMARY KEY, name text)"];
  for (const [area, others] of Object.entries(AREAS)) {
    /** @type {string[]} */
    const own = [];
    for (const name of [area, ...others.split(" ")]) {
      const parents = new Set([
        own[below(Math.min(own.length, 4) || 1)],
        below(3) === 0 && own[below(own.length || 1)],
        below(6) === 0 && made[below(made.length || 1)],
        below(2) === 0 && "tenant",
      ]);
      const keys = [...parents].filter(Boolean).map((parent) => {
        const declared = below(10) > 0 ? `REFERENCES "${parent}"` : "";
        return `${parent}_id bigint ${below(4) > 0 ? "NOT NULL" : ""} ${declared}, `;
      });
      statements.push(
        `CREATE TABLE "${name}" (id bigint PRIMARY KEY, ${keys.join("")}title varchar(200),
          amount numeric(12,2), is_active boolean, created_at timestamptz, updated_at timestamptz)`,
      );
      own.push(name);
    }
    made.push(...own.slice(0, 2));
  }
  return statements.join(";\n");
}
