// Dates, times and instants as the server writes them, and their places on an axis.

export interface Time {
  /** What the clock read, in milliseconds, as if it were in UTC. */
  clock: number;
  /** The zone's offset, in milliseconds east of UTC. */
  offset: number;
  /** The offset as text, such as `UTC+01:00`. Only an instant has one. */
  zone: string | null;
  /** The fraction of a second, with the microseconds that `clock` lacks. */
  fraction: number;
}

export interface Clock {
  zone: string | null;
  placeOf(text: string | null | undefined): number | null;
}

export type Period = "year" | "quarter" | "month" | "week" | "day" | "hour" | "minute";

const DAY = 86_400_000;
/** The most days that a period has. Hours and minutes are often counted in buckets of several. */
const DAYS_IN: Partial<Record<Period, number>> = {
  year: 366,
  quarter: 92,
  month: 31,
  week: 7,
  day: 1,
};
const ISO = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-][\d:]+)?)?$/;

export function timeOf(text: string | null | undefined): Time | null {
  const [, date, time = "00:00:00", fraction = "", offset = ""] = ISO.exec(text ?? "") ?? [];
  const clock = Date.parse(`${date}T${time}${fraction}Z`);
  if (date === undefined || Number.isNaN(clock)) return null;
  const [hours = 0, minutes = 0, seconds = 0] = offset.slice(1).split(":").map(Number);
  return {
    clock,
    offset: (offset.startsWith("-") ? -1000 : 1000) * (hours * 3600 + minutes * 60 + seconds),
    zone: offset ? `UTC${offset.replace("Z", "")}` : null,
    fraction: Number(fraction),
  };
}

/** Gives the longest time between the starts of two periods that follow each other. */
export function longestGapIn(period: Period): number | undefined {
  const days = DAYS_IN[period];
  return days && (days + 0.5) * DAY;
}

const formats = new Map<string, Intl.DateTimeFormat>();

/** `clock` is read in UTC, so the browser's own zone never moves it. */
export function written(clock: number, parts: Intl.DateTimeFormatOptions): string {
  const key = JSON.stringify(parts);
  const format =
    formats.get(key) ??
    new Intl.DateTimeFormat("en", { timeZone: "UTC", hourCycle: "h23", ...parts });
  formats.set(key, format);
  return format.format(clock);
}

export function quarterOf(clock: number): string {
  return `Q${Math.floor(new Date(clock).getUTCMonth() / 3) + 1}`;
}

export function periodName({ clock, zone }: Time, period: Period): string {
  const year = written(clock, { year: "numeric" });
  const day = written(clock, { dateStyle: "medium" });
  if (period === "year") return year;
  if (period === "quarter") return `${quarterOf(clock)} ${year}`;
  if (period === "month") return written(clock, { month: "short", year: "numeric" });
  if (period === "week") return `Week of ${day}`;
  if (period === "day") return day;
  // The offset tells apart the two hours that share a name when the clocks go back.
  return `${day}, ${written(clock, { timeStyle: "short" })} ${zone ?? ""}`.trim();
}

/**
 * Days and months are placed as they are written, so that each starts on its tick in summer and in
 * winter. Finer times all take the first one's offset, or an hour that comes twice would overlap.
 */
export function clockFor(texts: (string | null | undefined)[]): Clock {
  const times = texts.flatMap((text) => timeOf(text) ?? []);
  const [first] = times;
  const startsDay = ({ clock }: Time): boolean => clock % DAY === 0;
  const isAsWritten =
    times.some(({ offset }) => offset !== first?.offset) && times.every(startsDay);
  return {
    zone: isAsWritten ? null : (first?.zone ?? null),
    placeOf(text) {
      const time = timeOf(text);
      return time && time.clock + (isAsWritten ? 0 : (first?.offset ?? 0) - time.offset);
    },
  };
}
