// Which columns of the benchmark's databases hold personal data or secrets. These are model-labelled.
// Each pattern is matched against `table.column`, and every other column counts as harmless.

/** People disagree on these, so they count neither way. */
export const DISPUTED =
  /(city|city_id|state|country|country_id|district|line4|device_id|verified_devices|picture|homepage)$|^(artist\.name|address_useraddress\.hash)$/;

const NAMELESS = /\.p\d+$/;

/** @type {{title: string, isHeldOut: boolean, files: string[], personal: RegExp}[]} */
export const SETS = [
  {
    title: "Defog's four",
    isHeldOut: false,
    files: ["academic", "atis", "broker", "ewallet"].map((name) => `defog/${name}.sql`),
    personal: anyOf(
      "author.name sbcustomer.sbcust(name|email|phone|address1|address2|postalcode)",
      "users.(username|email|phone_number|address_billing|address_delivery)",
      "merchants.(postal_code|address|contact_name|contact_email|contact_phone)",
      "wallet_transactions_daily.ip_address user_setting_snapshot.(password_hash|api_key|verified_ips)",
    ),
  },
  {
    title: "Pagila, no rows",
    isHeldOut: false,
    files: ["pagila-schema.sql"],
    personal: anyOf(
      "(customer|actor|staff).(first_name|last_name|email|username|password)",
      "address.(address|address2|postal_code|phone)",
    ),
  },
  {
    title: "Faker, 20 locales, no names",
    isHeldOut: false,
    files: ["faker-tuned.sql"],
    personal: NAMELESS,
  },
  {
    title: "Oscar, no rows",
    isHeldOut: false,
    files: ["oscar.sql"],
    personal: anyOf(
      "auth_user.(password|username|first_name|last_name|email) django_session.session_(key|data)",
      "\\w+address.(first_name|last_name|line[123]|postcode|search_text|phone_number)",
      "reviews_productreview.(name|email) communication_email.email payment_bankcard.(name|number)",
      "order_order.guest_email customer_productalert.(email|key) wishlists_wishlist.key",
      "wishlists_wishlistsharedemail.email",
    ),
  },
  {
    title: "Five Django apps, no rows",
    isHeldOut: false,
    files: ["django-tuned.sql"],
    personal: anyOf(
      "account_emailaddress.email account_emailconfirmation.key socialaccount_socialapp.(secret|key)",
      "socialaccount_socialaccount.extra_data socialaccount_socialtoken.(token|token_secret)",
      "mfa_authenticator.data usersessions_usersession.(ip|session_key) axes_\\w+.(ip_address|username)",
      "helpdesk_queue.(email_address|new_ticket_cc|updated_ticket_cc|email_box_user|email_box_pass)",
      "helpdesk_ticket.(submitter_email|secret_key) helpdesk_(ignoreemail|ticketcc).email(_address)?",
      "oauth2_provider_(application.client_secret|grant.code|\\w+token.token|devicegrant.(device|user)_code)",
      "paypal_ipn.(business|(receiver|payer)_email|address_(name|street|zip)|contact_phone|(first|last)_name)",
      "paypal_ipn.(password|username|ipaddress|query)",
    ),
  },
  {
    title: "Chinook",
    isHeldOut: true,
    files: ["chinook.sql"],
    personal: anyOf(
      "(customer|employee).(fax|firstname|lastname|phone|address|postalcode|email|birthdate)",
      "invoice.billing(postalcode|address) track.composer",
    ),
  },
  {
    title: "Eight other Django apps, no rows",
    isHeldOut: true,
    files: ["django-held-out.sql"],
    personal: anyOf(
      "auditlog_logentry.(remote_addr|actor_email) django_comments.(user_name|user_email|ip_address)",
      "otp_email_emaildevice.(token|email) otp_static_statictoken.token otp_totp_totpdevice.key",
      "invitations_invitation.(key|email) knox_authtoken.(digest|token_key)",
      "post_office_email.(from_email|to|cc|bcc) push_notifications_\\w+.(registration_id|auth)",
      "social_auth_(usersocialauth.(uid|extra_data)|nonce.salt|association.secret)",
      "social_auth_(code.(email|code)|partial.(token|data))",
    ),
  },
  {
    title: "Faker, 8 other locales, no names",
    isHeldOut: true,
    files: ["faker-held-out.sql"],
    personal: NAMELESS,
  },
];

/** @param {string[]} lines Each has patterns with a space between them. */
function anyOf(...lines) {
  return new RegExp(`^(${lines.join("|").replaceAll(" ", "|").replaceAll(".", "\\.")})$`);
}
