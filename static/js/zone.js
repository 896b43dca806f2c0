// Tells the server this browser's time zone, for people who have not chosen one.

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone) document.cookie = `iagenify_zone=${zone}; path=/; max-age=31536000; samesite=lax`;
